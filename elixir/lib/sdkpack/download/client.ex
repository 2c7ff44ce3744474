defmodule Sdkpack.Download.Client do
  @moduledoc false
  # One GET request, with its redirects. Each hop has its own proxy and its own right to the token.

  alias Sdkpack.{Settings, Url}
  alias Sdkpack.Download.{Connection, Failure, Http, Proxy, Token}

  @max_redirects 10
  @user_agent "sdkpack/#{Mix.Project.config()[:version]} (Elixir)"

  defstruct [:token, :timeout, :settings]

  @typedoc "`timeout` is the seconds for which the server may be silent."
  @type t :: %__MODULE__{token: Token.t() | nil, timeout: pos_integer(), settings: Settings.t()}

  @spec new(Token.t() | nil, Settings.t()) :: t()
  def new(token, settings) do
    timeout = max(Settings.number!("SDKPACK_TIMEOUT", 30), 1)
    %__MODULE__{token: token, timeout: timeout, settings: settings}
  end

  @doc "Asks for the bytes from `offset` on. The caller closes the response, which is 200 or 206."
  @spec get(t(), Url.t(), String.t(), non_neg_integer()) :: {:ok, Http.t()} | Failure.t()
  def get(client, first, accept, offset) do
    too_many = Failure.lasting("more than #{@max_redirects} redirects")

    last =
      Enum.reduce_while(0..@max_redirects, first, fn _, url ->
        token = if Url.same_origin?(url, first), do: client.token

        with {:ok, response} <- send_request(client, url, token, accept, offset),
             %Url{} = next <- judge(response, url) do
          {:cont, next}
        else
          outcome -> {:halt, outcome}
        end
      end)

    with %Url{} <- last, do: too_many
  end

  @spec send_request(t(), Url.t(), Token.t() | nil, String.t(), non_neg_integer()) ::
          {:ok, Http.t()} | Failure.t()
  defp send_request(client, url, token, accept, offset) do
    proxy = Proxy.for_url!(url)
    route = if proxy, do: " through the proxy #{Url.host_and_port(proxy)}", else: ""
    with_token = if token, do: " with #{token.variable}"

    Settings.explain(
      client.settings,
      "GET #{Url.show(url)} from byte #{offset}#{with_token}#{route}"
    )

    headers = [
      {"host", Url.server(url)},
      {"user-agent", @user_agent},
      {"accept", accept},
      {"accept-encoding", "identity"},
      {"connection", "close"},
      {"range", if(offset > 0, do: "bytes=#{offset}-")},
      {"authorization",
       if(token, do: Token.authorization!(token), else: Url.basic_authorization(url))}
    ]

    case exchange(url, proxy, headers, client.timeout * 1000) do
      {:ok, response} ->
        Settings.explain(client.settings, "the server answered #{response.status}")
        {:ok, response}

      {:error, reason} ->
        failure = explain(reason, client)
        %{failure | cause: failure.cause <> route}
    end
  end

  @spec exchange(Url.t(), Url.t() | nil, list(), timeout()) :: {:ok, Http.t()} | {:error, term()}
  defp exchange(url, proxy, headers, timeout) do
    with {:ok, http} <- Connection.open(url, proxy, timeout) do
      with {:error, _} = error <- Http.request(http, "GET #{Url.request_target(url)}", headers) do
        Http.close(http)
        error
      end
    end
  end

  @spec judge(Http.t(), Url.t()) :: {:ok, Http.t()} | Url.t() | Failure.t()
  defp judge(%{status: status} = response, _url) when status in [200, 206], do: {:ok, response}

  defp judge(%{status: status, headers: headers} = response, url) do
    Http.close(response)
    cause = "the server answered #{status}"

    cond do
      status in 300..399 and is_map_key(headers, "location") ->
        Url.resolve(url, headers["location"]) ||
          Failure.lasting("the server redirects to what is not an http or https URL")

      status in [408, 425, 429] or status in 500..599 ->
        Failure.transient(cause, retry_after(headers))

      # GitHub answers a rate limit with either status.
      status == 403 and retry_after(headers) != nil ->
        Failure.transient(cause, retry_after(headers))

      true ->
        Failure.lasting(cause)
    end
  end

  # From `Retry-After`, as seconds or a date, or from GitHub's headers for a used-up quota.
  @spec retry_after(%{String.t() => binary()}) :: non_neg_integer() | nil
  defp retry_after(%{"retry-after" => value}) do
    case Integer.parse(value) do
      {seconds, ""} when seconds >= 0 ->
        seconds

      _ ->
        seconds_until(
          value
          |> :binary.bin_to_list()
          |> :httpd_util.convert_request_date()
          |> NaiveDateTime.from_erl!()
        )
    end
  rescue
    _not_a_date -> nil
  end

  defp retry_after(%{"x-ratelimit-remaining" => "0", "x-ratelimit-reset" => reset}) do
    with {seconds, ""} <- Integer.parse(reset), {:ok, time} <- DateTime.from_unix(seconds) do
      seconds_until(DateTime.to_naive(time))
    else
      _ -> nil
    end
  end

  defp retry_after(_headers), do: nil

  # The server's clock may be behind ours.
  @spec seconds_until(NaiveDateTime.t()) :: pos_integer()
  defp seconds_until(time), do: max(NaiveDateTime.diff(time, NaiveDateTime.utc_now()), 1)

  @spec explain(Connection.reason(), t()) :: Failure.t()
  defp explain({:certificate, problem}, _client) do
    fix = "check the URL; install the server's CA certificate, or name it in SSL_CERT_FILE"
    Failure.lasting("the server's certificate is refused (#{problem})", fix)
  end

  defp explain({:proxy, 407}, _client) do
    fix = "put the proxy's credentials into its URL: http://user:password@host:port"
    Failure.lasting("the answer is 407", fix)
  end

  defp explain(reason, client) do
    Failure.transient(
      case reason do
        :timeout -> "timed out: no answer for #{client.timeout} s"
        :closed -> "the connection closed without an answer"
        :not_http -> "the answer is not HTTP"
        {:proxy, status} -> "the answer is #{status}"
        {:tls, alert} -> "TLS failed (#{alert})"
        posix when is_atom(posix) -> to_string(:inet.format_error(posix))
        _ -> "TLS failed"
      end
    )
  end
end
