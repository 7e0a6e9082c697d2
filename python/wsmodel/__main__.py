"""The `wsmodel` command."""

import os
import signal
import sys

from wsmodel._locations import INSTALLED, announce_nvidia_packages


def main() -> None:
    announce_nvidia_packages()
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = str(INSTALLED / "bin" / "wsmodel")
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
