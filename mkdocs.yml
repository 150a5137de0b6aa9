# ./run docs builds this. The hook takes the navigation from docs/README.md, and writes the API pages.
site_name: Lagwise
site_dir: build/site
strict: true
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
extra_css: [site.css]
hooks: [tools/manual_site.py]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [bindings/python]
          options:
            allow_inspection: false
            extensions: [tools/manual_site.py:FenceExamples]
            filters: ["!^_", "^__call__$"]
            merge_init_into_class: true
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
