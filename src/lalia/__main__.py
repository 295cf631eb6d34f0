import sys

from lalia.cli.process import run_process

sys.exit(run_process())
