- id: tabvet
  name: tabvet
  description: Check the data files that changed against tabvet.yaml.
  language: python
  entry: tabvet hook
  files: '(?i)(\.(csv|tsv|tab|psv|parquet|pq|json|jsonl|ndjson|arrow|feather|xlsx|xls|ods|sqlite|db|duckdb)(\.(gz|bz2|xz|zst))?|tabvet\.yaml|\.odcs\.ya?ml)$'
  require_serial: true
