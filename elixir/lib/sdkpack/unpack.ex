defmodule Sdkpack.Unpack do
  @moduledoc false
  # Unpacks an archive in flat memory. `Reader` decompresses, `Tar` and `Zip` read the entries, and
  # both write through `Folder`, which has every guard.
  #
  # `:erl_tar` and `:zip` will not do. They have no limits, and hold each file whole in memory.

  alias Sdkpack.{Contents, Error}
  alias Sdkpack.Unpack.{Folder, Reader, Tar, Zip}

  @spec run!(Path.t(), Folder.t()) :: [{binary(), Contents.content()}]
  def run!(path, folder) do
    size = File.stat!(path).size
    File.open!(path, [:read, :raw, :binary], &Folder.files(unpack(&1, size, folder)))
  catch
    {:damaged, cause} ->
      raise Error,
        code: :bad_archive,
        cause: "#{folder.archive} is damaged, cut off, or not a tar archive or a zip: #{cause}",
        fix: "have it packed again; its digest is right, so another download will not help"
  end

  @doc "Erlang has zstd from OTP 28."
  @spec reads_zstd?() :: boolean()
  def reads_zstd?, do: Code.ensure_loaded?(:zstd)

  @spec unpack(:file.io_device(), non_neg_integer(), Folder.t()) :: Folder.t()
  defp unpack(file, size, folder) do
    raw = Reader.of_file(file, 0, size)

    case Reader.at(file, 0, min(size, 262)) do
      <<0x1F, 0x8B, _::binary>> ->
        Tar.unpack(Reader.gunzip(raw, padded?(file, size)), folder)

      # The second is a skippable frame.
      <<magic::little-32, _::binary>> when magic == 0xFD2FB528 or magic in 0x184D2A50..0x184D2A5F ->
        reads_zstd?() or unreadable!(folder, "zstd, which needs Erlang/OTP 28")
        Tar.unpack(Reader.unzstd(raw), folder)

      <<"PK", 3, 4, _::binary>> ->
        Zip.unpack(file, size, folder)

      <<_::binary-257, "ustar">> ->
        Tar.unpack(raw, folder)

      <<0xFD, "7zXZ", 0, _::binary>> ->
        unreadable!(folder, "xz, which Erlang cannot read")

      <<"BZh", _::binary>> ->
        unreadable!(folder, "bzip2, which Erlang cannot read")

      _ ->
        throw({:damaged, "it starts like no format that sdkpack knows"})
    end
  end

  # Some tars pad their output with zeros. No gzip member of its own ends in ten of them.
  @spec padded?(:file.io_device(), non_neg_integer()) :: boolean()
  defp padded?(file, size), do: size > 10 and Reader.at(file, size - 10, 10) == <<0::80>>

  @spec unreadable!(Folder.t(), String.t()) :: no_return()
  defp unreadable!(folder, format) do
    raise Error,
      code: :bad_archive,
      cause: "#{folder.archive} is compressed with #{format}",
      fix: "use a tar.gz, or unpack an SDK of sdkpack yourself and set SDKPACK_SDK_DIR"
  end
end
