"""Failures that a user can mend, and how a command reports them."""

import sys
from collections.abc import Callable

BAD_INPUT_STATUS = 2


class InputError(Exception):
    """A file or an argument that cannot be used. The message says why."""


def exit_status_of(program: str, action: Callable[[], None]) -> int:
    try:
        action()
    except (InputError, OSError) as error:
        print(f"{program}: {error}", file=sys.stderr)
        return BAD_INPUT_STATUS
    return 0
