import sys

from gemmgen_plots.cli import main

sys.exit(main())
