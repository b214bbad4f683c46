"""How each database's SQL differs from `to_sql.STANDARD`. Each module has its `DIALECT`."""
