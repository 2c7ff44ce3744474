defmodule Sdkpack.Index do
  @moduledoc false
  # `index.json`: the archives of one release, with the digests that a binding pins.

  alias Sdkpack.{Error, Json, Target}

  @type entry :: %{
          file: String.t(),
          target: String.t(),
          also_serves: [String.t()] | nil,
          variant: String.t() | nil,
          debug: boolean(),
          size: non_neg_integer(),
          sha256: String.t(),
          unpacked_size: non_neg_integer(),
          entries: non_neg_integer(),
          floors: %{String.t() => String.t()},
          system_libraries: [String.t()] | nil,
          runpath: [String.t()] | nil
        }

  @type t :: %{
          name: String.t(),
          version: String.t(),
          base_url: String.t() | nil,
          archives: [entry()],
          folder: Path.t()
        }

  @entry %{
    file: :string,
    target: :string,
    also_serves: {:optional, {:list, :string}},
    variant: {:optional, :string},
    debug: :boolean,
    size: :count,
    sha256: :string,
    unpacked_size: :count,
    entries: :count,
    floors: {:map, :string},
    system_libraries: {:optional, {:list, :string}},
    runpath: {:optional, {:list, :string}}
  }

  @shape %{
    name: :string,
    version: :string,
    base_url: {:optional, :string},
    archives: {:list, @entry}
  }

  @spec read!(Path.t()) :: t()
  def read!(path) do
    index = Json.read!(path, @shape, :usage)
    # These become parts of paths and URLs.
    bad_entry = Enum.find(index.archives, &(not (plain_name?(&1.file) and sha256?(&1.sha256))))

    if bad_entry || not plain_name?(index.name) do
      raise Error,
        code: :usage,
        cause: "#{path} has a bad name or digest at `#{bad_entry[:file] || index.name}`",
        fix: "write it again with `sdkpack release`"
    end

    Map.put(index, :folder, path |> Path.expand() |> Path.dirname())
  end

  @spec serves?(entry(), String.t()) :: boolean()
  def serves?(entry, target),
    do: Target.serves?(entry.target, target) or target in List.wrap(entry.also_serves)

  @doc "`TARGET[-VARIANT]`."
  @spec flavor(entry()) :: String.t()
  def flavor(%{target: target, variant: nil}), do: target
  def flavor(%{target: target, variant: variant}), do: "#{target}-#{variant}"

  @spec sha256?(String.t()) :: boolean()
  def sha256?(text), do: text =~ ~r/\A[0-9a-f]{64}\z/

  @spec plain_name?(String.t()) :: boolean()
  def plain_name?(name), do: name =~ ~r/\A[A-Za-z0-9_][A-Za-z0-9._+-]*\z/
end
