"""`tabvet.guard`."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from tabvet.api.check import check
from tabvet.contract.loading import DEFAULT_NAME, ContractLike
from tabvet.model.errors import UsageError

F = TypeVar("F", bound=Callable[..., Any])


def guard(
    contract: ContractLike = DEFAULT_NAME, *, table: str | None = None, **options: Any
) -> Callable[[F], F]:
    """Check the frame or path that a function returns, and raise `ChecksFailed` if it fails.

    What passes is returned untouched. The contract is read at each call, not on import. The
    options are those of `tabvet.check`.

        @tabvet.guard("tabvet.yaml", table="orders")
        def load_orders(day): ...
    """
    if callable(contract):
        raise UsageError("guard needs its parentheses: @tabvet.guard()")

    def decorate(function: F) -> F:
        def vetted(result: object) -> object:
            if result is None:  # which `check` would take to mean the table's own source
                raise UsageError(f"{function.__name__}() returned None, where a table is expected")
            check(result, contract, table=table, **options).raise_for_failures()
            return result

        def call(*args: Any, **kwargs: Any) -> object:
            return vetted(function(*args, **kwargs))

        async def call_async(*args: Any, **kwargs: Any) -> object:
            from asyncio import to_thread

            return await to_thread(vetted, await function(*args, **kwargs))

        wrapper = call_async if inspect.iscoroutinefunction(function) else call
        return cast(F, wraps(function)(wrapper))

    return decorate
