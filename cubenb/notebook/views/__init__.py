"""Each display as a frozen dataclass, with a template for its HTML and a method for its plain text."""
