from pathlib import Path

CAPTURED = Path(__file__).parents[3] / "shared" / "data" / "search" / "catalog"
