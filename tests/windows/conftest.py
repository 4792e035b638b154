"""These tests run a Windows Python under wine, so they are collected only when WINDOWS_PYTHON names one."""

import os

collect_ignore_glob = [] if os.environ.get("WINDOWS_PYTHON") else ["test_*.py"]
