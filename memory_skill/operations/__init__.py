"""The verbs, one package for each kind. Each imports only from the kinds below it."""
