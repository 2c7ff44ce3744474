defmodule Sdkpack.Error do
  @moduledoc """
  A failure, with its cause and its fix.

  `:code` is that of the `sdkpack` command's finding, such as `:download`, `:wrong_digest`,
  `:unsafe_archive`, `:bad_archive`, `:newer_format`, `:usage` or `:io`.
  """

  defexception [:code, :cause, :fix, notes: []]

  @type t :: %__MODULE__{code: atom(), cause: String.t(), fix: String.t(), notes: [String.t()]}

  @impl true
  @spec message(t() | Sdkpack.NoArchiveError.t()) :: String.t()
  def message(%{code: code, cause: cause, notes: notes, fix: fix}) do
    label = code |> Atom.to_string() |> String.replace("_", "-")
    lines = ["[#{label}] #{cause}"] ++ notes ++ ["fix: #{fix}"]
    Enum.map_join(lines, "\n  ", &printable/1)
  end

  @doc false
  @spec printable(binary()) :: String.t()
  def printable(text), do: text |> String.replace_invalid() |> String.replace(~r/\p{Cc}/u, "?")

  @doc false
  @spec explaining_io((-> result)) :: result when result: var
  def explaining_io(work) do
    work.()
  rescue
    error in [File.Error, File.CopyError, File.LinkError, File.RenameError] ->
      reraise __MODULE__,
              [code: :io, cause: Exception.message(error), fix: fix_for(error.reason)],
              __STACKTRACE__
  end

  @spec fix_for(atom()) :: String.t()
  defp fix_for(:enoent), do: "check the path"
  defp fix_for(reason) when reason in [:enospc, :edquot, :efbig], do: "make room on that disk"
  defp fix_for(_), do: "check the path and its permissions; SDKPACK_CACHE_DIR moves the cache"
end
