defmodule Sdkpack.Unpack.Folder do
  @moduledoc false
  # Writes an archive's entries into a folder.
  # Nothing may land outside it, replace another entry or pass a limit.

  alias Sdkpack.{Contents, Error, Files}
  alias Sdkpack.Unpack.Reader

  defstruct [:top, :archive, :limit, extent: {0, 0}, real_folders: %{}, files: %{}]

  @typedoc "The bytes in an archive's files, and the number of its entries."
  @type extent :: {non_neg_integer(), non_neg_integer()}

  @typedoc "`archive` is for messages. `real_folders` are known not to be links to folders."
  @type t :: %__MODULE__{
          top: Path.t(),
          archive: String.t(),
          limit: extent(),
          extent: extent(),
          real_folders: %{binary() => true},
          files: %{binary() => Contents.content()}
        }

  @typedoc "A symlink's target is relative to its folder, and a hard link's to the archive's top."
  @type kind ::
          :folder
          | :special
          | {:file, mode :: integer(), modified :: integer()}
          | {:symlink | :hard_link, binary()}

  @type entry :: %{path: binary(), size: non_neg_integer(), kind: kind()}

  @spec new(Path.t(), String.t(), extent()) :: t()
  def new(top, archive, limit), do: %__MODULE__{top: top, archive: archive, limit: limit}

  @spec files(t()) :: [{binary(), Contents.content()}]
  def files(folder), do: Enum.sort(folder.files)

  @doc "Takes the entry's `size` bytes from `reader`."
  @spec add(t(), entry(), Reader.t()) :: {t(), Reader.t()}
  def add(folder, entry, reader) do
    folder = count(folder, entry)
    parts = parts(folder, entry, entry.path)

    case entry.kind do
      :folder ->
        {make_folders(folder, entry, parts), skip(reader, entry.size)}

      :special ->
        refuse!(folder, entry, "is a device or another special file")

      _ ->
        folder = make_folders(folder, entry, Enum.drop(parts, -1))
        {content, reader} = create(folder, entry, parts, reader)
        {put_in(folder.files[Enum.join(parts, "/")], content), reader}
    end
  end

  @spec count(t(), entry()) :: t()
  defp count(%{extent: {bytes, entries}, limit: {max_bytes, max_entries}} = folder, entry) do
    cond do
      bytes + entry.size > max_bytes ->
        refuse!(folder, entry, "takes it past the limit of #{max_bytes} bytes")

      entries >= max_entries ->
        refuse!(folder, entry, "takes it past the limit of #{max_entries} entries")

      true ->
        %{folder | extent: {bytes + entry.size, entries + 1}}
    end
  end

  @spec parts(t(), entry(), binary()) :: [binary()]
  defp parts(folder, entry, path) do
    parts = split(path)

    cond do
      String.starts_with?(path, "/") or ".." in parts ->
        refuse!(folder, entry, "leaves the folder")

      Enum.any?(parts, &impossible?/1) ->
        refuse!(folder, entry, "has a name that this system cannot hold")

      true ->
        parts
    end
  end

  @spec split(binary()) :: [binary()]
  defp split(path), do: path |> :binary.split("/", [:global]) |> Enum.reject(&(&1 in ["", "."]))

  # Windows would take some names for a device, a drive, another file's stream or another name.
  @spec impossible?(binary()) :: boolean()
  defp impossible?(name) do
    case :os.type() do
      {:win32, _} -> name =~ ~r/[\0<>:"|?*\\]|[. ]\z|\A(con|prn|aux|nul|com\d|lpt\d) *(\.|\z)/i
      {:unix, _} -> String.contains?(name, <<0>>)
    end
  end

  @spec make_folders(t(), entry(), [binary()]) :: t()
  defp make_folders(folder, entry, parts) do
    parts
    |> Stream.scan(&(&2 <> "/" <> &1))
    |> Stream.reject(&is_map_key(folder.real_folders, &1))
    |> Enum.reduce(folder, fn path, folder ->
      full = Path.join(folder.top, path)

      case File.lstat(full) do
        {:ok, %{type: :directory}} -> :ok
        {:ok, _} -> refuse!(folder, entry, "goes through a link or a file")
        {:error, _} -> File.mkdir!(full)
      end

      put_in(folder.real_folders[path], true)
    end)
  end

  @spec create(t(), entry(), [binary()], Reader.t()) :: {Contents.content(), Reader.t()}
  defp create(folder, entry, parts, reader) do
    full = Path.join([folder.top | parts])

    case entry.kind do
      {:file, mode, modified} -> write_file(full, mode, modified, entry.size, reader)
      {:symlink, target} -> {symlink(folder, entry, parts, target), skip(reader, entry.size)}
      {:hard_link, target} -> {hard_link(folder, entry, full, target), skip(reader, entry.size)}
    end
  rescue
    error in [File.Error, File.LinkError] ->
      if error.reason in [:eexist, :eisdir],
        do: refuse!(folder, entry, "is there twice"),
        else: reraise(error, __STACKTRACE__)
  end

  @spec write_file(Path.t(), integer(), integer(), non_neg_integer(), Reader.t()) ::
          {Contents.content(), Reader.t()}
  defp write_file(path, mode, modified, size, reader) do
    written =
      Files.create!(path, fn write ->
        Reader.reduce(reader, size, 0, fn bytes, crc32 ->
          write.(bytes)
          :erlang.crc32(crc32, bytes)
        end)
      end)

    # Of the archive's mode, only the owner's right to execute is kept.
    if Bitwise.band(mode, 0o100) != 0, do: File.chmod!(path, 0o755)
    # GCC tells equal `#pragma once` headers apart by their times.
    File.touch!(path, min(modified, 0xFFFFFFFF))
    written
  end

  # `..` may only come first, where it climbs real folders. After a name, it could climb out of
  # wherever another link went.
  @spec symlink(t(), entry(), [binary()], binary()) :: Contents.content()
  defp symlink(folder, entry, parts, target) do
    {climbs, names} = Enum.split_while(split(target), &(&1 == ".."))

    if String.starts_with?(target, "/") or length(climbs) >= length(parts) or ".." in names or
         Enum.any?(names, &impossible?/1),
       do: refuse!(folder, entry, "is a link that leaves the folder")

    File.ln_s!(target, Path.join([folder.top | parts]))
    {:symlink, target}
  end

  @spec hard_link(t(), entry(), Path.t(), binary()) :: Contents.content()
  defp hard_link(folder, entry, full, target) do
    original = Enum.join(parts(folder, entry, target), "/")
    crc32 = folder.files[original]

    unless is_integer(crc32),
      do: refuse!(folder, entry, "is a hard link to no file of the archive")

    File.ln!(Path.join(folder.top, original), full)
    crc32
  end

  @spec skip(Reader.t(), non_neg_integer()) :: Reader.t()
  defp skip(reader, size), do: reader |> Reader.reduce(size, nil, fn _, _ -> nil end) |> elem(1)

  @spec refuse!(t(), entry(), String.t()) :: no_return()
  defp refuse!(folder, entry, why) do
    raise Error,
      code: :unsafe_archive,
      cause: "#{folder.archive}: the entry `#{entry.path}` #{why}",
      fix: "do not use this archive; pack it again"
  end
end
