"""The tables and figures that a study asks for."""
