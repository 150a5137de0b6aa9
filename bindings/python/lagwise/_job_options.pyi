# tools/generate_options.py writes this file from the options' declarations.
# fmt: off
# ruff: noqa: E501
from os import PathLike
from typing import Literal, TypedDict

from typing_extensions import Required

class CorrelateOptions(TypedDict, total=False):
    output_type: Literal["segy", "su", "npy"] | None
    output_format: Literal["ieee", "ibm"] | None
    output_byte_order: Literal["big", "little"] | None
    overwrite: bool | None
    text_header: str | PathLike[str] | None
    drop_aux: bool | None
    keep_failed_traces: bool | None
    sweep: str | PathLike[str] | None
    sweep_trace: int | str | None
    sweep_channel: int | str | None
    sweep_linear: tuple[float, float, float] | str | None
    taper: float | tuple[float, float] | str | None
    taper_shape: Literal["linear", "cosine"] | None
    phase: float | str | None
    sweep_length: float | str | None
    sweep_window: tuple[float, float] | str | None
    sweep_delay: int | str | None
    flip_polarity: bool | None
    resample_pilot: bool | None
    trust_pilot: bool | None
    despike: bool | None
    spike_multiple: float | str | None
    hum: float | str | None
    hum_harmonics: int | str | None
    stack: int | str | None
    mix_points: bool | None
    diversity: bool | None
    diversity_window: float | str | None
    lags: tuple[int, int] | str | None
    listen: float | str | None
    circular: bool | None
    scale: Literal["none", "norm", "energy", "coefficient"] | None
    recorrelate: bool | None
    ground_force: bool | None
    force_channel: int | tuple[int, int] | str | None
    force_file: str | PathLike[str] | None
    force_floor: float | str | None
    trust_force: bool | None
    separate: bool | None
    band: tuple[float, float, float, float] | str | None
    resample: float | str | None
    min_phase: bool | None
    min_phase_floor: float | str | None
    min_phase_length: float | str | None
    decon: float | str | None
    gap: float | str | None
    window: tuple[float, float] | str | None
    prewhitening: float | str | None
    records: str | int | list[int] | range | None
    omit_records: str | int | list[int] | range | None
    skip_bad_shots: bool | None
    shot_traces: int | str | None
    shot_log: str | PathLike[str] | None
    shots: str | PathLike[str] | None
    gather: Literal["shot", "receiver"] | None
    source_coordinates: str | PathLike[str] | None
    receiver_coordinates: str | PathLike[str] | None
    qc: str | PathLike[str] | None
    qc_shot: int | str | None
    device: str | None
    threads: int | str | None
    input_type: Literal["segy", "su", "npy", "segd", "seg2", "mseed"] | None
    sample_format: Literal["ibm", "ieee", "ieee64", "ieee16", "int8", "int16", "int24", "int32", "int64", "uint8", "uint16", "uint24", "uint32", "uint64"] | None
    byte_order: Literal["big", "little"] | None
    sample_byte_order: Literal["big", "little"] | None
    samples: int | str | None
    interval: float | str | None
    ignore_weighting: bool | None
    salvage: bool | None
    sweep_input_type: Literal["segy", "su", "npy", "segd", "seg2", "mseed", "text"] | None
    sweep_sample_format: Literal["ibm", "ieee", "ieee64", "ieee16", "int8", "int16", "int24", "int32", "int64", "uint8", "uint16", "uint24", "uint32", "uint64"] | None
    sweep_byte_order: Literal["big", "little"] | None
    sweep_sample_byte_order: Literal["big", "little"] | None
    sweep_samples: int | str | None
    sweep_interval: float | str | None
    sweep_ignore_weighting: bool | None
    sweep_salvage: bool | None

class DeconOptions(TypedDict, total=False):
    output_type: Literal["segy", "su", "npy"] | None
    output_format: Literal["ieee", "ibm"] | None
    output_byte_order: Literal["big", "little"] | None
    overwrite: bool | None
    text_header: str | PathLike[str] | None
    drop_aux: bool | None
    keep_failed_traces: bool | None
    band: tuple[float, float, float, float] | str | None
    resample: float | str | None
    length: Required[float | str]
    gap: float | str | None
    window: tuple[float, float] | str | None
    prewhitening: float | str | None
    records: str | int | list[int] | range | None
    omit_records: str | int | list[int] | range | None
    skip_bad_shots: bool | None
    shot_traces: int | str | None
    shot_log: str | PathLike[str] | None
    qc: str | PathLike[str] | None
    qc_shot: int | str | None
    device: str | None
    threads: int | str | None
    input_type: Literal["segy", "su", "npy", "segd", "seg2", "mseed"] | None
    sample_format: Literal["ibm", "ieee", "ieee64", "ieee16", "int8", "int16", "int24", "int32", "int64", "uint8", "uint16", "uint24", "uint32", "uint64"] | None
    byte_order: Literal["big", "little"] | None
    sample_byte_order: Literal["big", "little"] | None
    samples: int | str | None
    interval: float | str | None
    ignore_weighting: bool | None
    salvage: bool | None

class ConvertOptions(TypedDict, total=False):
    output_type: Literal["segy", "su", "npy"] | None
    output_format: Literal["ieee", "ibm"] | None
    output_byte_order: Literal["big", "little"] | None
    overwrite: bool | None
    text_header: str | PathLike[str] | None
    drop_aux: bool | None
    keep_failed_traces: bool | None
    band: tuple[float, float, float, float] | str | None
    resample: float | str | None
    records: str | int | list[int] | range | None
    omit_records: str | int | list[int] | range | None
    skip_bad_shots: bool | None
    shot_traces: int | str | None
    shot_log: str | PathLike[str] | None
    shots: str | PathLike[str] | None
    gather: Literal["shot", "receiver"] | None
    source_coordinates: str | PathLike[str] | None
    receiver_coordinates: str | PathLike[str] | None
    length: float | str | None
    qc: str | PathLike[str] | None
    qc_shot: int | str | None
    device: str | None
    threads: int | str | None
    input_type: Literal["segy", "su", "npy", "segd", "seg2", "mseed"] | None
    sample_format: Literal["ibm", "ieee", "ieee64", "ieee16", "int8", "int16", "int24", "int32", "int64", "uint8", "uint16", "uint24", "uint32", "uint64"] | None
    byte_order: Literal["big", "little"] | None
    sample_byte_order: Literal["big", "little"] | None
    samples: int | str | None
    interval: float | str | None
    ignore_weighting: bool | None
    salvage: bool | None
