"""The version of Opwright. The build checks it against `opwright.__version__`."""

RELEASE = "0.1.0"
