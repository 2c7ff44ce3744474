defmodule Sdkpack.Unpack.Zip do
  @moduledoc false
  # Reads a zip's entries, from the directory at its end.

  import Bitwise

  alias Sdkpack.Unpack.{Folder, Reader}

  @longest_end 22 + 0xFFFF
  @longest_link 4096
  @in_zip64 0xFFFFFFFF

  # The upper half of the code page in which Windows writes names.
  @code_page_437 List.to_tuple(
                   ~c"ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" ++
                     ~c"└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00A0"
                 )

  @spec unpack(:file.io_device(), non_neg_integer(), Folder.t()) :: Folder.t()
  def unpack(file, size, folder) do
    {count, offset, length} = directory(file, size)

    listing = Reader.of_file(file, offset, length)
    {members, _} = Enum.map_reduce(1..count//1, listing, fn _, listing -> member(listing) end)
    refuse_sharing(members)
    Enum.reduce(members, folder, &add(&2, &1, contents(file, &1)))
  rescue
    MatchError -> throw({:damaged, "its directory is malformed"})
  end

  # How many entries it has, where it starts, and how long it is.
  @spec directory(:file.io_device(), non_neg_integer()) ::
          {non_neg_integer(), non_neg_integer(), non_neg_integer()}
  defp directory(file, size) do
    tail_size = min(size, @longest_end + 20)
    tail = Reader.at(file, size - tail_size, tail_size)
    {start, _} = tail |> :binary.matches(<<"PK", 5, 6>>) |> List.last()

    case binary_slice(tail, max(start - 20, 0), 20) do
      <<"PK", 6, 7, _disk::32, zip64_end::little-64, _disks::32>> ->
        <<"PK", 6, 6, _::binary-28, count::little-64, length::little-64, offset::little-64>> =
          Reader.at(file, zip64_end, 56)

        {count, offset, length}

      _ ->
        <<_::binary-10, count::little-16, length::little-32, offset::little-32>> =
          binary_slice(tail, start, 20)

        {count, offset, length}
    end
  end

  @spec member(Reader.t()) :: {map(), Reader.t()}
  defp member(directory) do
    {fixed, directory} = Reader.take(directory, 46)

    <<"PK", 1, 2, _versions::32, flags::little-16, method::little-16, time::little-32,
      crc32::little-32, stored::little-32, size::little-32, name_size::little-16,
      extra_size::little-16, comment_size::little-16, _::48, mode::little-16, offset::little-32>> =
      fixed

    {<<name::binary-size(^name_size), extra::binary-size(^extra_size), _::binary>>, directory} =
      Reader.take(directory, name_size + extra_size + comment_size)

    if (flags &&& 1) == 1, do: throw({:damaged, "it is encrypted"})
    {[size, stored, offset], _} = Enum.map_reduce([size, stored, offset], zip64(extra), &widen/2)

    {%{
       path: name |> in_utf8() |> String.replace("\\", "/"),
       method: method,
       modified: seconds(<<time::32>>),
       crc32: crc32,
       stored: stored,
       size: size,
       mode: mode,
       offset: offset
     }, directory}
  end

  # Other tools would see other files in such a zip.
  @spec refuse_sharing([map()]) :: term()
  defp refuse_sharing(members) do
    if length(Enum.uniq_by(members, & &1.path)) < length(members),
      do: throw({:damaged, "two entries have one name"})

    for [one, next] <- members |> Enum.sort_by(& &1.offset) |> Enum.chunk_every(2, 1, :discard),
        one.offset + one.stored >= next.offset,
        do: throw({:damaged, "its entries overlap"})
  end

  @spec in_utf8(binary()) :: String.t()
  defp in_utf8(name) do
    if String.valid?(name),
      do: name,
      else:
        to_string(
          for <<byte <- name>>,
            do: if(byte < 128, do: byte, else: elem(@code_page_437, byte - 128))
        )
  end

  @spec zip64(binary()) :: binary()
  defp zip64(<<id::little-16, size::little-16, field::binary-size(size), rest::binary>>),
    do: if(id == 1, do: field, else: zip64(rest))

  defp zip64(_none), do: ""

  @spec widen(non_neg_integer(), binary()) :: {non_neg_integer(), binary()}
  defp widen(@in_zip64, <<wide::little-64, rest::binary>>), do: {wide, rest}
  defp widen(number, zip64), do: {number, zip64}

  @spec seconds(<<_::32>>) :: integer()
  defp seconds(<<year::7, month::4, day::5, hour::5, minute::6, half_second::5>>) do
    case NaiveDateTime.new(1980 + year, month, day, hour, minute, 2 * half_second) do
      {:ok, time} -> NaiveDateTime.diff(time, ~N[1970-01-01 00:00:00])
      {:error, _} -> 0
    end
  end

  @spec contents(:file.io_device(), map()) :: Reader.t()
  defp contents(file, member) do
    <<"PK", 3, 4, _::binary-22, name_size::little-16, extra_size::little-16>> =
      Reader.at(file, member.offset, 30)

    stored = Reader.of_file(file, member.offset + 30 + name_size + extra_size, member.stored)

    case member.method do
      0 -> stored
      8 -> Reader.inflate(stored)
      method -> throw({:damaged, "it uses the compression method #{method}"})
    end
  end

  @spec add(Folder.t(), map(), Reader.t()) :: Folder.t()
  defp add(folder, member, contents) do
    contents = checked(contents, member.crc32, 0)

    {kind, size, contents} =
      case {String.ends_with?(member.path, "/"), member.mode &&& 0o170000} do
        {true, _} ->
          {:folder, member.size, contents}

        {_, type} when type in [0, 0o100000] ->
          {{:file, member.mode, member.modified}, member.size, contents}

        {_, 0o120000} when member.size <= @longest_link ->
          {target, rest} = Reader.take(contents, member.size)
          {{:symlink, target}, 0, rest}

        _ ->
          {:special, 0, contents}
      end

    {folder, rest} = Folder.add(folder, %{path: member.path, size: size, kind: kind}, contents)
    Reader.finish(rest, 0)
    folder
  end

  @spec checked(Reader.t(), non_neg_integer(), non_neg_integer()) :: Reader.t()
  defp checked(reader, expected, crc32) do
    fn ->
      case reader.() do
        {bytes, next} -> {bytes, checked(next, expected, :erlang.crc32(crc32, bytes))}
        :eof when crc32 == expected -> :eof
        :eof -> throw({:damaged, "a file has the wrong checksum"})
      end
    end
  end
end
