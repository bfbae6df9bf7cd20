import sys

if not sys.flags.safe_path:
    del sys.path[0]  # `python -m` adds the working folder, which the `medalkit` command does not import from

from framework.cli.main import main

sys.exit(main())
