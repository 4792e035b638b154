"""What `Memory`'s methods return, one module for each subject, so that a hook loads only what it uses.

They are named tuples. Read them by field name: later versions add fields.
"""
