defmodule Sdkpack.Download do
  @moduledoc false
  # An archive's bytes, unbroken through retries and resumes.
  #
  # This counts the bytes that it has written, and after a failure asks for the rest. `Client` makes
  # one request and follows its redirects. `Token` and `Proxy` decide what a request carries and
  # which way it goes. `GitHub` finds the way to a private release's asset.

  alias Sdkpack.{Archive, Error, Files, Settings, Url}
  alias Sdkpack.Download.{Client, Failure, GitHub, Http, Token}

  # The count of retries starts anew whenever bytes arrive, up to this many in all.
  @max_retries_in_all 100
  @longest_wait 120
  @seconds_between_reports 2
  @wrong_file "check the URL; the file there is not the one that the index pins"

  defstruct [:archive, :client, :write, :hash, :token_withheld, :max_retries, :reported_at] ++
              [received: 0, retries_in_a_row: 0, retries_in_all: 0]

  @typep t :: %__MODULE__{}

  @doc "Gives the bytes to `write`, and returns their SHA-256."
  @spec run!(Archive.t(), (iodata() -> :ok), Settings.t()) :: String.t()
  def run!(archive, write, settings) do
    token = Token.of_package(settings.package)
    withheld = token && Token.reason_to_withhold(token, archive.location, archive.named_by)
    if withheld, do: Settings.explain(settings, withheld)
    of_size = if archive.size, do: " (#{Files.size(archive.size)})"
    Settings.say("Fetching #{Url.show(archive.location)}#{of_size}")

    until_done(%__MODULE__{
      archive: archive,
      client: Client.new(if(withheld, do: nil, else: token), settings),
      write: write,
      hash: :crypto.hash_init(:sha256),
      token_withheld: withheld,
      max_retries: Settings.number!("SDKPACK_RETRIES", 3),
      reported_at: System.monotonic_time(:second)
    })
  end

  @spec until_done(t()) :: String.t()
  defp until_done(download) do
    case attempt(download) do
      {:ok, download} -> download.hash |> :crypto.hash_final() |> Base.encode16(case: :lower)
      {%Failure{} = failure, download} -> download |> recover!(failure) |> until_done()
    end
  end

  @spec attempt(t()) :: {:ok | Failure.t(), t()}
  defp attempt(download) do
    case GitHub.get(download.client, download.archive.location, download.received) do
      {:ok, response} ->
        try do
          case start_of(response, download) do
            %Failure{} = failure -> {failure, download}
            start -> copy(response, download.received - start, download)
          end
        after
          Http.close(response)
        end

      %Failure{} = failure ->
        {failure, download}
    end
  end

  # Where in the file a response's body starts.
  @spec start_of(Http.t(), t()) :: non_neg_integer() | Failure.t()
  defp start_of(%{status: 200, body: {:length, served}} = response, %{archive: %{size: pinned}})
       when pinned not in [nil, served] do
    # A login page has the wrong size too, and deserves its own message.
    with {:ok, bytes, _} <- Http.read(response), %Failure{} = page <- web_page(bytes) do
      page
    else
      _ ->
        cause = "the server has #{served} bytes, and the index says #{pinned}"
        Failure.lasting("#{cause}, so the digest cannot match", @wrong_file)
    end
  end

  defp start_of(%{status: 200}, _download), do: 0

  defp start_of(response, %{received: received}) do
    with "bytes " <> range <- response.headers["content-range"],
         {start, "-" <> _} when start in 0..received//1 <- Integer.parse(range) do
      start
    else
      _ -> Failure.lasting("the server sent another range than was asked for")
    end
  end

  # A server that ignores ranges sends again the `repeated` bytes that we have.
  @spec copy(Http.t(), non_neg_integer(), t()) :: {:ok | Failure.t(), t()}
  defp copy(_response, _repeated, %{archive: %{size: size}, received: size} = download),
    do: {:ok, download}

  defp copy(response, repeated, download) do
    case Http.read(response) do
      {:ok, bytes, response} when byte_size(bytes) <= repeated ->
        copy(response, repeated - byte_size(bytes), download)

      {:ok, <<_::binary-size(^repeated), bytes::binary>>, response} ->
        if failure = unwanted(bytes, download),
          do: {failure, download},
          else: copy(response, 0, keep(bytes, download))

      :done when download.archive.size == nil and repeated == 0 ->
        {:ok, download}

      {:error, :timeout} ->
        cause = "the download stalled after #{extent(download)}"
        {Failure.transient("#{cause}, and timed out in #{download.client.timeout} s"), download}

      _ ->
        {Failure.transient("the download was cut off after #{extent(download)}"), download}
    end
  end

  @spec unwanted(binary(), t()) :: Failure.t() | nil
  defp unwanted(bytes, %{archive: archive, received: received}) do
    limit = archive.size || elem(archive.limit, 0)

    cond do
      page = received == 0 && web_page(bytes) ->
        page

      received + byte_size(bytes) <= limit ->
        nil

      true ->
        Failure.lasting("the server sent more than the expected #{limit} bytes", @wrong_file)
    end
  end

  @spec web_page(binary()) :: Failure.t() | nil
  defp web_page(start) do
    if start =~ ~r/\A(\xEF\xBB\xBF)?\s*</ do
      fix = "check the URL, and whether a login page or a proxy stands in the way"
      Failure.lasting("the server sent an HTML page, not an archive", fix)
    end
  end

  @spec keep(binary(), t()) :: t()
  defp keep(bytes, download) do
    download.write.(bytes)

    report(%{
      download
      | hash: :crypto.hash_update(download.hash, bytes),
        received: download.received + byte_size(bytes),
        retries_in_a_row: 0
    })
  end

  # Whole lines read as well in a CI log as on a terminal.
  @spec report(t()) :: t()
  defp report(download) do
    now = System.monotonic_time(:second)

    if now - download.reported_at < @seconds_between_reports do
      download
    else
      Settings.say("  #{extent(download)}")
      %{download | reported_at: now}
    end
  end

  @spec extent(t()) :: String.t()
  defp extent(%{archive: %{size: nil}} = download), do: Files.size(download.received)

  defp extent(download),
    do: "#{Files.size(download.received)} of #{Files.size(download.archive.size)}"

  # Waits if the failure deserves another try, and else gives up.
  @spec recover!(t(), Failure.t()) :: t()
  defp recover!(download, %{cause: cause} = failure) do
    %{retries_in_a_row: in_a_row, retries_in_all: in_all} = download
    wait = failure.retry_after || 0.5 * 2 ** min(in_a_row, 6)

    cond do
      failure.fix ->
        give_up!(download, cause, failure.fix)

      wait > @longest_wait ->
        fix = "try again then, or set SDKPACK_MIRROR"
        give_up!(download, "#{cause}, and asks to wait #{wait} s", fix)

      in_a_row >= download.max_retries or in_all >= @max_retries_in_all ->
        fix =
          "check the network and the proxy, then try again; or set SDKPACK_MIRROR or SDKPACK_ARCHIVE"

        give_up!(download, cause, fix)

      true ->
        Settings.say(
          "#{Url.show(download.archive.location)}: #{cause}; trying again in #{wait / 1} s"
        )

        Process.sleep(round(wait * 1000))
        %{download | retries_in_a_row: in_a_row + 1, retries_in_all: in_all + 1}
    end
  end

  @spec give_up!(t(), String.t(), String.t()) :: no_return()
  defp give_up!(download, cause, fix) do
    raise Error,
      code: :download,
      cause: "cannot download #{Url.show(download.archive.location)}: #{cause}",
      notes: List.wrap(download.token_withheld),
      fix: fix
  end
end
