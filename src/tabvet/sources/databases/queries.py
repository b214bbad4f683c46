"""Users' own SQL: admitted only where it is one query that reads tables."""

import logging
import re
from collections.abc import Callable
from typing import Any

from tabvet.model.errors import ContractError

# SQLGlot's names for the systems, where they differ from SQLAlchemy's.
_DIALECTS = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "mssql": "tsql",
    "awsathena": "athena",
    "teradatasql": "teradata",
}
_WRITES = ("insert", "update", "delete", "merge", "into", "lock", "command", "create", "drop")
# A read-only session still lets these reach the server's files, programs or other sessions.
_REACHING_OUT = re.compile(
    r"""pg_(?:read_|ls_|stat_file|file_|terminate|cancel|reload|rotate|logdir).* | lo_.* | dblink.*
      | set_config | (?:query|cursor)_to_xml.* | ts_stat | ts_rewrite | load_file | load_extension
      | readfile | writefile | file | (?:try_)?reflect | java_method | getenv | read_.*
      | open(?:rowset|datasource|query)""",
    re.VERBOSE,
)
_ROW_MAKERS = re.compile(
    r"""unnest | .*generate_?series | range | numbers | sequence | values | flatten | .*explode.*
      | inline.* | stack | jsonb?_.* | regexp_.* | string_(?:split|to_table) | table""",
    re.VERBOSE,
)
_FILE_FORMATS = ("csv", "json", "parquet", "orc", "text", "avro", "binaryfile", "xml", "delta")

logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def admitted(query: str, system: str) -> str:
    """The query in brackets, ready to follow FROM."""
    import sqlglot
    from sqlglot import exp

    dialect = _dialect(system)
    try:
        tokens = dialect.tokenize(query)
        statements = [each for each in dialect.parse(query) if each and each.key != "semicolon"]
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        details = getattr(error, "errors", None)
        near = f" near {details[0]['highlight']!r}" if details else ""
        raise ContractError(
            f"cannot read the query{near}. If the database can, make it a view and name that."
        ) from None
    if len(statements) != 1 or not isinstance(statements[0], exp.Query | exp.Values):
        raise ContractError("a query must be one SELECT")
    if system in ("mysql", "mariadb") and re.search(r"/\*M?!", query):
        raise ContractError("a query cannot have executable comments")
    for node in statements[0].walk():
        if node.key in _WRITES:
            raise ContractError("a query must be one SELECT, which changes and locks nothing")
        if isinstance(node, exp.Func):
            called = (node.name if isinstance(node, exp.Anonymous) else node.sql_name()).lower()
            makes_rows = isinstance(node.parent, exp.Table | exp.Lateral) and node.arg_key == "this"
            if _REACHING_OUT.fullmatch(called) or (
                makes_rows and not _ROW_MAKERS.fullmatch(called)
            ):
                raise ContractError(f"a query may read tables only, so it cannot call {called}()")
        if isinstance(node, exp.Table) and _names_a_file(node.db, node.name, system):
            file = ".".join(part.name for part in node.parts)
            raise ContractError(f"a query may read tables only, not the file {file!r}")
    end = max(token.end for token in tokens if token.token_type != sqlglot.TokenType.SEMICOLON)
    return f"({query[: end + 1].strip()})"


def keeps_name(query: str, system: str) -> Callable[[str], bool]:
    """Whether a column of an admitted query's result is surely a table's column of that name."""
    from sqlglot import exp

    tree = _dialect(system).parse(query)[0]
    by_position = tree.find(exp.SetOperation, exp.Pivot) or any(
        alias.columns for alias in tree.find_all(exp.TableAlias)
    )
    given = {node.alias.casefold() for node in tree.find_all(exp.Alias)}
    given |= {node.name.casefold() for node in tree.find_all(exp.TableAlias)}
    return lambda name: not by_position and name.casefold() not in given


def escapes_with_backslash(system: str) -> bool:
    return "\\" in _dialect(system).tokenizer_class.STRING_ESCAPES


def _dialect(system: str) -> Any:
    from sqlglot import Dialect

    name = _DIALECTS.get(system, system)
    return Dialect.get_or_raise(name if Dialect.get(name) else None)


def _names_a_file(schema: str, name: str, system: str) -> bool:
    if system == "duckdb":
        whole = f"{schema}.{name}" if schema else name
        return bool(
            re.search(r"(?i)[/\\]|\.(?:[ct]sv|parquet|\w*json\w*|xlsx|gz|zst|\w*db)$", whole)
        )
    return system in ("spark", "databricks") and schema.lower() in _FILE_FORMATS
