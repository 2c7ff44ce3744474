defmodule Sdkpack.Files do
  @moduledoc false
  # File operations that `File` lacks. None holds a whole file in memory.

  @chunk 1024 * 1024

  @doc "The relative paths of all but folders. Links are not followed."
  @spec below(Path.t()) :: [binary()]
  def below(folder) do
    Enum.flat_map(children(folder), fn name ->
      case File.lstat(Path.join(folder, name)) do
        {:ok, %{type: :directory}} ->
          for path <- below(Path.join(folder, name)), do: Path.join(name, path)

        _ ->
          [name]
      end
    end)
  end

  @doc "Unlike `File.ls/1`, it gives each name's own bytes, in any locale."
  @spec children(Path.t()) :: [binary()]
  def children(folder) do
    case :file.list_dir_all(folder) do
      {:ok, names} -> names |> Enum.map(&bytes_of/1) |> Enum.sort()
      {:error, reason} when reason in [:enoent, :enotdir] -> []
      {:error, reason} -> raise File.Error, reason: reason, action: "list", path: folder
    end
  end

  @doc "Whether the path is relative, and cannot lead out of the folder that it starts in."
  @spec inside?(binary()) :: boolean()
  def inside?(path),
    do: path != "" and Path.type(path) == :relative and ".." not in Path.split(path)

  @doc "`nil` for what is no symlink."
  @spec link_target(Path.t()) :: binary() | nil
  def link_target(path) do
    case :file.read_link_all(path) do
      {:ok, target} -> bytes_of(target)
      {:error, _} -> nil
    end
  end

  @spec sha256!(Path.t()) :: String.t()
  def sha256!(path) do
    path
    |> File.stream!(@chunk)
    |> Enum.reduce(:crypto.hash_init(:sha256), &:crypto.hash_update(&2, &1))
    |> :crypto.hash_final()
    |> Base.encode16(case: :lower)
  end

  @spec crc32!(Path.t()) :: non_neg_integer()
  def crc32!(path), do: path |> File.stream!(@chunk) |> Enum.reduce(0, &:erlang.crc32(&2, &1))

  @doc "Makes a new file, and gives `fill` a function that appends to it."
  @spec create!(Path.t(), ((iodata() -> :ok) -> result)) :: result when result: var
  def create!(path, fill) do
    file = File.open!(path, [:write, :exclusive, :raw, :binary])

    try do
      fill.(fn bytes -> written!(:file.write(file, bytes), path) end)
    after
      # A network file system may report a full disk only now.
      written!(File.close(file), path)
    end
  end

  @doc "A name that no other process will choose."
  @spec unique(Path.t()) :: Path.t()
  def unique(prefix), do: prefix <> Base.encode16(:crypto.strong_rand_bytes(8), case: :lower)

  @spec size(non_neg_integer()) :: String.t()
  def size(bytes) when bytes < 1000, do: "#{bytes} B"
  def size(bytes) when bytes < 1_000_000, do: "#{Float.round(bytes / 1000, 1)} kB"
  def size(bytes), do: "#{:erlang.float_to_binary(bytes / 1_000_000, decimals: 1)} MB"

  @spec written!(:ok | {:error, term()}, Path.t()) :: :ok
  defp written!(:ok, _path), do: :ok

  defp written!({:error, reason}, path),
    do: raise(File.Error, reason: reason, action: "write", path: path)

  @spec bytes_of(charlist() | binary()) :: binary()
  defp bytes_of(name) when is_binary(name), do: name

  defp bytes_of(name),
    do: :unicode.characters_to_binary(name, :unicode, :file.native_name_encoding())
end
