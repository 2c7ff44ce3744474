defmodule Sdkpack.Contents do
  @moduledoc false
  # The files of a cache entry, and whether they are still as they were unpacked.
  #
  # A file is read again only if its size or its times have changed, as when CI restores the cache.
  # The checksum finds accidents. Whoever can write to the cache can change the record too.

  alias Sdkpack.Files

  @typedoc "A file's CRC-32, or a symlink's target."
  @type content :: non_neg_integer() | {:symlink, binary()}

  @typep stamp :: {non_neg_integer(), integer(), integer()} | nil
  @typep file :: {binary(), content(), stamp()}

  @spec folder(Path.t()) :: Path.t()
  def folder(entry), do: Path.join(entry, "sdk")

  @spec record!(Path.t(), [{binary(), content()}]) :: :ok
  def record!(entry, files) do
    stamped =
      for {path, content} <- files, do: {path, content, stamp(Path.join(folder(entry), path))}

    File.write!(record_path(entry), :erlang.term_to_binary(stamped))
  end

  @spec check(Path.t()) :: :whole | :absent | {:changed, Path.t()}
  def check(entry) do
    with {:ok, files} <- read(entry) do
      current = Enum.map(files, &confirm(&1, folder(entry)))
      if current != files, do: update(entry, current)
      :whole
    end
  catch
    {:changed, _path} = changed -> changed
  end

  @doc "The one folder that the archive was packed from. Files may have appeared beside it since."
  @spec top_folder(Path.t()) :: Path.t()
  def top_folder(entry) do
    with {:ok, files} <- read(entry),
         [[top, _]] <-
           files
           |> Enum.map(fn {path, _, _} -> :binary.split(path, "/") end)
           |> Enum.uniq_by(&hd/1) do
      Path.join(folder(entry), top)
    else
      _ -> folder(entry)
    end
  end

  @spec record_path(Path.t()) :: Path.t()
  defp record_path(entry), do: Path.join(entry, "contents")

  @spec read(Path.t()) :: {:ok, [file()]} | :absent
  defp read(entry) do
    {:ok, entry |> record_path() |> File.read!() |> :erlang.binary_to_term([:safe])}
  rescue
    _ in [File.Error, ArgumentError] -> :absent
  end

  @spec confirm(file(), Path.t()) :: file()
  defp confirm({path, {:symlink, target}, _} = file, folder) do
    full = Path.join(folder, path)
    if Files.link_target(full) == target, do: file, else: throw({:changed, full})
  end

  defp confirm({path, crc32, recorded}, folder) do
    full = Path.join(folder, path)
    stamp = stamp(full)

    if (stamp != nil and stamp == recorded) or
         (File.regular?(full) and Files.crc32!(full) == crc32),
       do: {path, crc32, stamp},
       else: throw({:changed, full})
  end

  # Erlang gives whole seconds. So a file of this very second could change again unseen.
  # On Windows `ctime` is the time of creation, and an edit can leave all times as they were.
  @spec stamp(Path.t()) :: stamp()
  defp stamp(path) do
    this_second = div(System.os_time(:millisecond) - 50, 1000)

    case {:os.type(), File.lstat(path, time: :posix)} do
      {{:unix, _}, {:ok, stat}} when stat.ctime < this_second ->
        {stat.size, stat.mtime, stat.ctime}

      _ ->
        nil
    end
  end

  # A cache that is read-only serves too.
  @spec update(Path.t(), [file()]) :: term()
  defp update(entry, files) do
    draft = Files.unique(record_path(entry) <> ".")

    with :ok <- File.write(draft, :erlang.term_to_binary(files)),
         :ok <- File.rename(draft, record_path(entry)) do
      :ok
    else
      _ -> File.rm(draft)
    end
  end
end
