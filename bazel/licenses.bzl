"""Copies the licences of other repositories to where an action can see them.

A repository seldom has a target for its licence, so no rule can declare that file as an input. An action therefore
looks for it outside the sandbox. Bazel cannot tell when it would find something else, so it runs in every build. The
SDK is packed again only if the copies differ.
"""

_SCRIPT = """
out=$1
shopt -s nullglob nocaseglob
while IFS=$'\\t' read -r repository top folder; do
  from=$top/$folder
  for file in "$from"/*{licen[cs]e,copying,copyright,notice}* "$from"/LICENSES/*.txt "$from"/MODULE.baze[l]; do
    [[ -f $file ]] || continue
    copy=$out/$repository/$folder/${file#"$from"/}
    mkdir -p "${copy%/*}" && cp "$file" "$copy" || exit
  done
done <"$2"
rm -f "$3"
"""

def is_foreign_source(file):
    return file.is_source and file.owner.workspace_name != ""

def _ticket(ctx):
    """A file that is new in every build, provided that its user deletes it. A rule has no other way to say "always"."""
    ticket = ctx.actions.declare_file(ctx.label.name + ".sdkpack/ticket")
    ctx.actions.run_shell(
        command = 'echo "$(date) $$ $RANDOM $RANDOM" >"$1"',
        arguments = [ticket.path],
        outputs = [ticket],
        execution_requirements = {"local": "1"},
        use_default_shell_env = True,
        mnemonic = "SdkPackLicenses",
        progress_message = "Preparing to find the licences for %{label}",
    )
    return ticket

def copy_licenses(ctx, sources):
    """Declares the actions.

    Args:
      ctx: The rule's context.
      sources: Source files of other repositories. The folders above each are searched.

    Returns:
      A folder with one folder of copies for each repository.
    """
    one_of_each = {}
    lines = {}
    for file in sources:
        top = file.owner.workspace_root
        one_of_each[top] = file
        parts = file.path[len(top) + 1:].split("/")
        for depth in range(len(parts)):
            lines["\t".join([file.owner.workspace_name, top, "/".join(parts[:depth]) or "."]) + "\n"] = True

    folders = ctx.actions.declare_file(ctx.label.name + ".sdkpack/folders.txt")
    ctx.actions.write(folders, "".join(lines.keys()))
    copies = ctx.actions.declare_directory(ctx.label.name + ".sdkpack/licenses")
    ticket = _ticket(ctx)
    ctx.actions.run_shell(
        command = _SCRIPT,
        arguments = [copies.path, folders.path, ticket.path],
        # One source has Bazel put its whole repository into the execroot.
        inputs = [folders, ticket] + one_of_each.values(),
        outputs = [copies],
        execution_requirements = {"local": "1"},
        use_default_shell_env = True,
        mnemonic = "SdkPackLicenses",
        progress_message = "Finding the licences for %{label}",
    )
    return copies
