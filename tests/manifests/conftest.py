from tests.manifests.captured import CAPTURED

# These lists belong to their servers' authors, so they are kept beside the repository, and a fresh clone has none.
collect_ignore = [] if CAPTURED.is_dir() else ["test_captured_lists.py"]
