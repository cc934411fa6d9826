import sys
from pathlib import Path

# As a package this folder would take the name of the standard library's `types`.
sys.path.insert(0, str(Path(__file__).parent))
