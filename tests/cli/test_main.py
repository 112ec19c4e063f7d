import errno
import os

import pytest

from biasbook import cli


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ((errno.ENOSPC,), "Error: No space left on device. Finished work is kept. Make room,"),
        ((errno.EACCES, "out.csv"), "Error: out.csv: Permission denied."),
    ],
)
def test_a_failure_to_write_is_one_plain_line(failure, message, monkeypatch):
    def fail():
        raise OSError(failure[0], os.strerror(failure[0]), *failure[1:])

    monkeypatch.setattr(cli, "app", fail)
    with pytest.raises(SystemExit, match=message):
        cli.main()
