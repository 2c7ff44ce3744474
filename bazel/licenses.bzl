"""Copies the licences of other repositories to where an action can see them.

A repository seldom has a target for its licence, so no rule can declare that file as an input. A local action
therefore follows one of the repository's sources to its real folder, and looks there.
"""

_SCRIPT = """
out=$1
shopt -s nullglob nocaseglob
while IFS=$'\\t' read -r repository top source folder; do
  # In a sandbox, each input is a link to the real file.
  real=$(readlink "$top/$source") || real=$top/$source
  [[ $real == */"$source" && $real == /* ]] || real=$top/$source
  from=${real%/"$source"}/$folder
  for file in "$from"/*{licen[cs]e,copying,copyright,notice}* "$from"/LICENSES/*.txt "$from"/MODULE.baze[l]; do
    [[ -f $file ]] || continue
    copy=$out/$repository/$folder/${file#"$from"/}
    mkdir -p "${copy%/*}" && cp "$file" "$copy"
  done
done <"$2"
"""

def is_foreign_source(file):
    return file.is_source and file.owner.workspace_name != ""

def copy_licenses(ctx, sources):
    """Declares the action.

    Args:
      ctx: The rule's context.
      sources: Source files of other repositories. The folders above each are searched.

    Returns:
      A folder with one folder of copies for each repository.
    """
    anchors = {}
    lines = {}
    for file in sources:
        top = file.owner.workspace_root
        anchor = anchors.setdefault(top, file)
        parts = file.path[len(top) + 1:].split("/")
        for depth in range(len(parts)):
            fields = [file.owner.workspace_name, top, anchor.path[len(top) + 1:], "/".join(parts[:depth]) or "."]
            lines["\t".join(fields) + "\n"] = True

    folders = ctx.actions.declare_file(ctx.label.name + ".sdkpack/folders.txt")
    ctx.actions.write(folders, "".join(lines.keys()))
    copies = ctx.actions.declare_directory(ctx.label.name + ".sdkpack/licenses")
    ctx.actions.run_shell(
        command = _SCRIPT,
        arguments = [copies.path, folders.path],
        # With all sources as inputs, a new version of a repository runs this again.
        inputs = [folders] + sources,
        outputs = [copies],
        execution_requirements = {"no-cache": "1", "no-remote": "1"},
        use_default_shell_env = True,
        mnemonic = "SdkPackLicenses",
        progress_message = "Finding the licences for %{label}",
    )
    return copies
