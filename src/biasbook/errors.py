"""The one exception that a user can cause."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

#: How the system says that a disk, a quota or a file is full.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class BiasbookError(ValueError):
    """Bad input. The message is one line that names the cause and the remedy."""


def unknown(kind: str, value: object, valid: Iterable[object]) -> BiasbookError:
    """Make the error for a name that is not among the valid ones, listing them."""
    names = [str(name) for name in valid]
    near = get_close_matches(str(value), names, n=1)
    guess = f" Did you mean {near[0]!r}?" if near else ""
    return BiasbookError(f"Unknown {kind} {value!r}.{guess} Choose from: {', '.join(names)}.")
