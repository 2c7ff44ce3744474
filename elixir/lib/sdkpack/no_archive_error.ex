defmodule Sdkpack.NoArchiveError do
  @moduledoc """
  The index has no archive that this host can use. Nothing was downloaded.

  Rescue it to build from source:

      try do
        Sdkpack.fetch!("index.json")
      rescue
        Sdkpack.NoArchiveError -> Sdkpack.unpack!(build_archive!())
      end

  `:code` is `:host_too_old` if there is one for a newer system, and else `:no_archive`.
  """

  defexception [:cause, :fix, code: :no_archive, notes: []]

  @type t :: %__MODULE__{
          code: :no_archive | :host_too_old,
          cause: String.t(),
          fix: String.t(),
          notes: [String.t()]
        }

  @impl true
  @spec message(t()) :: String.t()
  defdelegate message(error), to: Sdkpack.Error
end
