version: 1
steps:
  - {id: name, risk: medium, fix: {op: rename_column, column: "sex ", to: sex}}
  - {id: case, risk: medium, fix: {op: standardise, column: sex, labels: [Male]}}
  - {id: repeats, risk: high, fix: {op: drop_rows, column: id}}
  - {id: nines, risk: medium, fix: {op: set_missing, column: age, values: [999]}}
  - {id: fill, risk: high, fix: {op: impute, column: age, method: mean}}
