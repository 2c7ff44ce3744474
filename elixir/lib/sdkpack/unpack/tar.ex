defmodule Sdkpack.Unpack.Tar do
  @moduledoc false
  # Reads a tar's entries, with the long names of GNU and of PAX.

  alias Sdkpack.Unpack.{Folder, Reader}

  @record 512
  # Long names are held in memory, so they get a limit of their own.
  @bytes_between_files 4 * 1024 * 1024

  @typedoc "What earlier records have said of the next entry, under PAX's keys."
  @type overrides :: %{binary() => binary()}

  @spec unpack(Reader.t(), Folder.t()) :: Folder.t()
  def unpack(reader, folder), do: next_entry(reader, folder, %{}, @bytes_between_files)

  @spec next_entry(Reader.t(), Folder.t(), overrides(), integer()) :: Folder.t()
  defp next_entry(reader, folder, overrides, allowance) do
    case Reader.take(reader, @record) do
      {<<0::size(@record * 8)>>, reader} ->
        Reader.finish(reader, @bytes_between_files)
        folder

      {record, reader} ->
        take_entry(header(record), reader, folder, overrides, allowance)
    end
  end

  @spec take_entry(map(), Reader.t(), Folder.t(), overrides(), integer()) :: Folder.t()
  defp take_entry(%{type: type, size: size}, reader, folder, overrides, allowance)
       when type in ~c"LKxg" do
    if size + @record > allowance, do: throw({:damaged, "megabytes of it belong to no file"})
    {text, reader} = Reader.take(reader, size)

    overrides =
      case type do
        ?L -> Map.put(overrides, "path", until_zero(text))
        ?K -> Map.put(overrides, "linkpath", until_zero(text))
        ?x -> pax(text, overrides)
        ?g -> overrides
      end

    next_entry(skip_padding(reader, size), folder, overrides, allowance - size - @record)
  end

  defp take_entry(header, reader, folder, overrides, _allowance) do
    path = overrides["path"] || header.path
    target = overrides["linkpath"] || header.target
    size = if overrides["size"], do: digits(overrides["size"], 10), else: header.size

    kind =
      case header.type do
        ?1 -> {:hard_link, target}
        ?2 -> {:symlink, target}
        ?5 -> :folder
        type when type in [0, ?0, ?7] -> {:file, header.mode, header.modified}
        _ -> :special
      end

    {folder, reader} = Folder.add(folder, %{path: path, size: size, kind: kind}, reader)
    unpack(skip_padding(reader, size), folder)
  end

  @spec header(binary()) :: map()
  defp header(record) do
    <<name::binary-100, mode::binary-8, _owner::binary-16, size::binary-12, modified::binary-12,
      checksum::binary-8, type, target::binary-100, magic::binary-6, _::binary-82,
      prefix::binary-155, _::binary>> = record

    sum = &Enum.sum(:binary.bin_to_list(&1))

    # The sum is taken with spaces in its own place.
    if sum.(record) - sum.(checksum) + 8 * ?\s != number(checksum),
      do: throw({:damaged, "a header has the wrong checksum"})

    prefix = if magic == "ustar\0", do: until_zero(prefix), else: ""

    %{
      path: if(prefix == "", do: until_zero(name), else: prefix <> "/" <> until_zero(name)),
      target: until_zero(target),
      type: type,
      size: number(size),
      mode: number(mode),
      modified: number(modified)
    }
  end

  # Each record is `LENGTH KEY=VALUE\n`, where the length counts all of that.
  @spec pax(binary(), overrides()) :: overrides()
  defp pax("", overrides), do: overrides

  defp pax(text, overrides) do
    with {length, " " <> _} when length > 0 <- Integer.parse(binary_slice(text, 0, 20)),
         <<record::binary-size(^length), rest::binary>> <- text,
         [_, key, value] <- Regex.run(~r/\A\d+ ([^=]+)=(.*)\n\z/s, record) do
      pax(rest, Map.put(overrides, key, value))
    else
      _ -> throw({:damaged, "a PAX record is malformed"})
    end
  end

  @spec number(binary()) :: non_neg_integer()
  defp number(<<0x80, large::binary>>), do: :binary.decode_unsigned(large)
  defp number(field), do: digits("0" <> String.trim(until_zero(field)), 8)

  @spec digits(binary(), 8 | 10) :: non_neg_integer()
  defp digits(text, base) do
    case byte_size(text) <= 20 and Integer.parse(text, base) do
      {number, ""} when number >= 0 -> number
      _ -> throw({:damaged, "a header holds what is no number"})
    end
  end

  @spec until_zero(binary()) :: binary()
  defp until_zero(field), do: field |> :binary.split(<<0>>) |> hd()

  @spec skip_padding(Reader.t(), non_neg_integer()) :: Reader.t()
  defp skip_padding(reader, size),
    do: reader |> Reader.take(Integer.mod(-size, @record)) |> elem(1)
end
