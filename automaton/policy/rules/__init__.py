"""The six categories of rule, one to a module. A rule's docstring is shown to the owner."""
