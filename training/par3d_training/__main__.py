import sys

from par3d_training.cli import main

sys.exit(main())
