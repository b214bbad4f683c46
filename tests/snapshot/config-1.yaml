version: 1
snapshot:
  max_rows: 500  # what the importer can take
  numeric_ranges:
  - {column: score, min: 0.50, max: 1e3}
workspace: {paths: [data]}
lanes:
  reviewer: {tools: [data_check, check]}
tools:
  check: {seconds: 60}
deny:
- {path: data/hr}
