"""Writes what tools/workspace.py reads: the command that runs Bazel here, then a label of ours."""

def _impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".txt")

    # Of all the ways to print a label, only Args spells it as the main repository does.
    args = ctx.actions.args().add(ctx.file._command).add(ctx.label).add(output)
    ctx.actions.run_shell(
        command = '{ cat "$1"; printf "\\n%s\\n" "$2"; } > "$3"',
        arguments = [args],
        inputs = [ctx.file._command],
        outputs = [output],
        mnemonic = "WorkspaceFacts",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([output]))]

workspace_facts = rule(
    implementation = _impl,
    attrs = {"_command": attr.label(default = "@opwright_workspace//:command.txt", allow_single_file = True)},
)
