from tests.notebook.conftest import notebook  # noqa: F401
