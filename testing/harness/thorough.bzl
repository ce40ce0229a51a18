"""Tests whose sweeps are too long for every run."""

visibility("//...")

def sliced_test(rule, name, env = {}, whole = {}, **kwargs):
    """Declares X_test, and X_thorough_test for //:thorough, which alone sets OPWRIGHT_THOROUGH.

    Args:
      rule: A test rule.
      name: X_test. It runs a seeded slice of each sweep.
      env: The environment of both.
      whole: Attributes that X_thorough_test has besides.
      **kwargs: Passed to `rule`.
    """
    rule(name = name, env = env, **kwargs)
    rule(
        name = name.removesuffix("_test") + "_thorough_test",
        env = env | {"OPWRIGHT_THOROUGH": "1"},
        tags = ["manual"],
        visibility = ["//:__pkg__"],
        **(kwargs | whole)
    )
