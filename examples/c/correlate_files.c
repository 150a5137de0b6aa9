/* Correlates a file with a pilot: correlate_files RAW PILOT OUTPUT
 *   cc correlate_files.c $(pkg-config --cflags --libs lagwise) */
#include <lagwise/lagwise.h>
#include <stdio.h>

static int32_t show_progress(void* context, int64_t traces, double fraction) {
  (void)context;
  if (fraction == 1) printf("Read all %lld traces.\n", (long long)traces);
  return 0;
}

static int correlate(const char* raw, const char* pilot, const char* output) {
  const lagwise_option options[] = {{"sweep", pilot}, {"listen", "2"}, {"drop_aux", "true"}};
  const lagwise_job job = {.command = "correlate",
                           .inputs = &raw,
                           .input_count = 1,
                           .output = output,
                           .options = options,
                           .option_count = 3,
                           .progress = show_progress};
  lagwise_job_summary summary;
  const lagwise_status status = lagwise_run_job(&job, &summary);
  if (status != LAGWISE_OK) {
    fprintf(stderr, "%s\n", lagwise_last_error());
    return 1;
  }
  printf("%sWrote %lld traces, of which %lld are dead.\n", summary.warnings,
         (long long)summary.traces, (long long)lagwise_count_of(&summary, "dead"));
  return 0;
}

int main(int count, char** words) {
  if (count == 4) return correlate(words[1], words[2], words[3]);
  fprintf(stderr, "Usage: %s RAW PILOT OUTPUT\n", words[0]);
  return 2;
}
