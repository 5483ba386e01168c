"""Runs a program that was written for OpenCV 4's CascadeClassifier, unchanged.

usage: python -m haarscan.run SCRIPT [ARGUMENT...]
       python -m haarscan.run -m MODULE [ARGUMENT...]
"""

import multiprocessing
import os
import runpy
import sys

from ._patch import patched_arguments


def main() -> None:
    as_module = sys.argv[1:2] == ["-m"]
    arguments = sys.argv[1 + as_module :]
    if not arguments or arguments[0] in ("-h", "--help"):
        print(__doc__, end="", file=sys.stdout if arguments else sys.stderr)
        sys.exit(0 if arguments else 2)
    if not as_module and not os.path.exists(arguments[0]):
        print(f"haarscan.run: {arguments[0]}: no such file", file=sys.stderr)
        sys.exit(2)

    sys.argv = patched_arguments(arguments)
    # Otherwise the server imports the script itself, unpatched.
    multiprocessing.set_forkserver_preload([])
    if as_module:
        runpy.run_module(arguments[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(arguments[0]))
        runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    main()
