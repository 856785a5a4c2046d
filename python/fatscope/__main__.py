"""`python -m fatscope`, with which `doctor` judges this interpreter's own `sys.path`."""

import os
import subprocess
import sys

from fatscope._program import Error, environment, find_program


def main() -> None:
    try:
        command = [find_program(), *sys.argv[1:]]
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    if sys.platform == "win32":
        # There, exec returns to the shell before the program has ended.
        sys.exit(subprocess.run(command, env=environment(), check=False).returncode)
    os.execve(command[0], command, environment())


if __name__ == "__main__":
    main()
