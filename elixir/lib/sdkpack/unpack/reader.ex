defmodule Sdkpack.Unpack.Reader do
  @moduledoc false
  # Bytes that are read, and decompressed, only as they are asked for.
  # A fault in them is thrown as `{:damaged, cause}`.

  @compile {:no_warn_undefined, :zstd}

  @piece 256 * 1024

  @typedoc "Gives the next piece, and what follows it."
  @type t :: (-> {binary(), t()} | :eof)

  @spec at(:file.io_device(), integer(), non_neg_integer()) :: binary()
  def at(_file, _offset, 0), do: ""

  def at(file, offset, length) do
    case :file.pread(file, offset, length) do
      {:ok, bytes} when byte_size(bytes) == length -> bytes
      _ -> throw({:damaged, "a part of it cannot be read"})
    end
  end

  @spec of_file(:file.io_device(), non_neg_integer(), non_neg_integer()) :: t()
  def of_file(_file, _offset, 0), do: fn -> :eof end

  def of_file(file, offset, length) do
    piece = min(length, @piece)
    fn -> {at(file, offset, piece), of_file(file, offset + piece, length - piece)} end
  end

  @doc "A file may have several members, or one member and padding."
  @spec gunzip(t(), boolean()) :: t()
  def gunzip(reader, padded?), do: inflater(reader, 31, if(padded?, do: :cut, else: :reset))

  @spec inflate(t()) :: t()
  def inflate(reader), do: inflater(reader, -15, :cut)

  @spec unzstd(t()) :: t()
  def unzstd(reader) do
    {:ok, context} = :zstd.context(:decompress, %{windowLogMax: 30})
    fn -> unzstd(context, "", reader) end
  end

  @doc "Folds `fun` over the pieces of the next `length` bytes."
  @spec reduce(t(), non_neg_integer(), acc, (binary(), acc -> acc)) :: {acc, t()} when acc: var
  def reduce(reader, 0, acc, _fun), do: {acc, reader}

  def reduce(reader, length, acc, fun) do
    case reader.() do
      {<<bytes::binary-size(^length), rest::binary>>, next} ->
        {fun.(bytes, acc), fn -> {rest, next} end}

      {bytes, next} ->
        reduce(next, length - byte_size(bytes), fun.(bytes, acc), fun)

      :eof ->
        throw({:damaged, "it ends too early"})
    end
  end

  @spec take(t(), non_neg_integer()) :: {binary(), t()}
  def take(reader, length), do: reduce(reader, length, "", &(&2 <> &1))

  @doc "Reads to the end, where a compressor checks its sum."
  @spec finish(t(), integer()) :: :ok
  def finish(_reader, allowance) when allowance < 0,
    do: throw({:damaged, "it is longer than it says"})

  def finish(reader, allowance) do
    case reader.() do
      {bytes, next} -> finish(next, allowance - byte_size(bytes))
      :eof -> :ok
    end
  end

  @spec inflater(t(), integer(), :cut | :reset) :: t()
  defp inflater(reader, window_bits, after_end) do
    z = :zlib.open()
    :ok = :zlib.inflateInit(z, window_bits, after_end)
    fn -> inflate(z, {:finished, ""}, reader, [], 0) end
  end

  # zlib gives a few kilobytes at a time, and a write of each would be slow.
  @spec inflate(:zlib.zstream(), {atom(), iodata()}, t(), iodata(), non_neg_integer()) ::
          {binary(), t()} | :eof
  defp inflate(z, step, reader, gathered, size) when size >= @piece,
    do: {IO.iodata_to_binary(gathered), fn -> inflate(z, step, reader, [], 0) end}

  defp inflate(z, {state, output}, reader, gathered, size) do
    {gathered, size} = {[gathered, output], size + IO.iodata_length(output)}

    case if(state == :continue, do: {"", reader}, else: reader.()) do
      {input, next} ->
        inflate(z, decoding(fn -> :zlib.safeInflate(z, input) end), next, gathered, size)

      :eof ->
        :zlib.close(z)
        {IO.iodata_to_binary(gathered), fn -> :eof end}
    end
  end

  @spec unzstd(term(), iodata(), t()) :: {binary(), t()} | :eof
  defp unzstd(context, input, reader) do
    case decoding(fn -> :zstd.stream(context, input) end) do
      {:continue, rest, output} -> {output, fn -> unzstd(context, rest, reader) end}
      {:continue, ""} -> with {input, next} <- reader.(), do: unzstd(context, input, next)
      {:continue, output} -> {output, fn -> unzstd(context, "", reader) end}
    end
  end

  @spec decoding((-> result)) :: result when result: var
  defp decoding(step) do
    step.()
  rescue
    _ in ErlangError -> throw({:damaged, "it cannot be decompressed"})
  end
end
