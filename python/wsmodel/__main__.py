"""The `wsmodel` command."""

import os
import signal
import sys

from wsmodel._locations import announce_nvidia_packages, program_path


def main() -> None:
    announce_nvidia_packages()
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = program_path()
    try:
        os.execv(program, [program, *sys.argv[1:]])
    except OSError as error:
        remedy = "install the package with pip, or set WSMODEL_BINARY to a built wsmodel"
        print(f"wsmodel: cannot run {program}: {error.strerror}; {remedy}", file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()
