defmodule Sdkpack.Download.Http do
  @moduledoc false
  # One HTTP/1.1 exchange on an open socket, with a body that is read piece by piece.
  #
  # `:httpc` will not do. It holds the body of any error in memory, repeats a 503 by itself without
  # end, cannot limit the silence before a response, and logs a request's headers when it crashes.

  @longest_head 64 * 1024

  defstruct [:transport, :socket, :timeout, :status, headers: %{}, body: :until_close, buffer: ""]

  @typedoc "What is left of the body, or of its current chunk."
  @type body :: :until_close | {:length | :chunk, non_neg_integer()} | :chunk_size

  @type t :: %__MODULE__{
          transport: :gen_tcp | :ssl,
          socket: term(),
          timeout: timeout(),
          status: non_neg_integer() | nil,
          headers: %{String.t() => binary()},
          body: body(),
          buffer: binary()
        }

  @doc "Reads up to the body. A header whose value is `nil` is left out."
  @spec request(t(), String.t(), [{String.t(), String.t() | nil}]) ::
          {:ok, t()} | {:error, term()}
  def request(http, method_and_target, headers) do
    lines = for {name, value} <- headers, value, do: [name, ": ", value, "\r\n"]
    head = [method_and_target, " HTTP/1.1\r\n", lines, "\r\n"]
    with :ok <- http.transport.send(http.socket, head), do: read_head(http, @longest_head)
  end

  @spec read(t()) :: {:ok, binary(), t()} | :done | {:error, term()}
  def read(%{body: {:length, 0}}), do: :done
  def read(%{body: {:chunk, 0}} = http), do: read(%{http | body: :chunk_size})

  def read(%{body: :chunk_size} = http) do
    case Regex.run(~r/\A(?:\r\n)?([[:xdigit:]]+)[^\n]*\n/, http.buffer) do
      [line, digits] ->
        rest = String.replace_prefix(http.buffer, line, "")
        size = String.to_integer(digits, 16)
        if size == 0, do: :done, else: read(%{http | body: {:chunk, size}, buffer: rest})

      nil when byte_size(http.buffer) > @longest_head ->
        {:error, :not_http}

      nil ->
        with {:ok, http} <- receive_more(http), do: read(http)
    end
  end

  def read(%{buffer: ""} = http) do
    case receive_more(http) do
      {:ok, http} -> read(http)
      {:error, :closed} when http.body == :until_close -> :done
      error -> error
    end
  end

  def read(%{body: :until_close} = http), do: {:ok, http.buffer, %{http | buffer: ""}}

  def read(%{body: {framing, left}} = http) do
    {bytes, rest} = :erlang.split_binary(http.buffer, min(left, byte_size(http.buffer)))
    {:ok, bytes, %{http | body: {framing, left - byte_size(bytes)}, buffer: rest}}
  end

  @spec close(t()) :: :ok
  def close(http) do
    _ = http.transport.close(http.socket)
    :ok
  end

  @spec read_head(t(), integer()) :: {:ok, t()} | {:error, term()}
  defp read_head(http, allowance) do
    kind = if http.status, do: :httph_bin, else: :http_bin

    case :erlang.decode_packet(kind, http.buffer, []) do
      {:ok, line, rest} when allowance > 0 ->
        used = byte_size(http.buffer) - byte_size(rest)
        take_line(line, %{http | buffer: rest}, allowance - used)

      {:more, _} when byte_size(http.buffer) < allowance ->
        with {:ok, http} <- receive_more(http), do: read_head(http, allowance)

      _ ->
        {:error, :not_http}
    end
  end

  @spec take_line(term(), t(), integer()) :: {:ok, t()} | {:error, term()}
  defp take_line({:http_response, _version, status, _reason}, http, allowance),
    do: read_head(%{http | status: status}, allowance)

  defp take_line({:http_header, _, _, name, value}, http, allowance) do
    headers = Map.put(http.headers, String.downcase(name), String.trim(value))
    read_head(%{http | headers: headers}, allowance)
  end

  # Such as 103 Early Hints. The real response follows.
  defp take_line(:http_eoh, %{status: status} = http, allowance) when status in 100..199,
    do: read_head(%{http | status: nil, headers: %{}}, allowance)

  defp take_line(:http_eoh, http, _allowance), do: {:ok, %{http | body: framing(http.headers)}}
  defp take_line(_line, _http, _allowance), do: {:error, :not_http}

  @spec framing(%{String.t() => binary()}) :: body()
  defp framing(headers) do
    chunked? = Map.get(headers, "transfer-encoding", "") =~ ~r/chunked/i

    case Integer.parse(Map.get(headers, "content-length", "")) do
      _ when chunked? -> :chunk_size
      {length, ""} when length >= 0 -> {:length, length}
      _ -> :until_close
    end
  end

  @spec receive_more(t()) :: {:ok, t()} | {:error, term()}
  defp receive_more(http) do
    with {:ok, bytes} <- http.transport.recv(http.socket, 0, http.timeout) do
      {:ok, %{http | buffer: if(http.buffer == "", do: bytes, else: http.buffer <> bytes)}}
    end
  end
end
