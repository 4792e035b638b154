"""Anchors: what the files that an entry cites held when it was written, and whether they still do.

Judging runs on the prompt hook's path, so it uses checksums rather than `hashlib`, and asks git only for
a folder, a glob or a path that is gone.
"""
