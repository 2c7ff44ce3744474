defmodule Sdkpack.Url do
  @moduledoc false
  # An http or https URL that keeps its secrets, which are its credentials and, if it is signed, its
  # query. Only `show/1` puts it into words.

  @derive {Inspect, only: [:scheme]}
  defstruct [:scheme, :host, :port, :path, :query, :credentials, :may_be_password?]

  @typedoc """
  `may_be_password?` says that what reads as the host and the path may be the pieces of a password
  that holds `/`, `?` or `#`.
  """
  @type t :: %__MODULE__{
          scheme: String.t(),
          host: String.t(),
          port: :inet.port_number(),
          path: String.t(),
          query: String.t() | nil,
          credentials: binary() | nil,
          may_be_password?: boolean()
        }

  @spec parse(String.t()) :: t() | nil
  def parse(text) do
    with [_, scheme, login, server, rest] <-
           Regex.run(~r"\A(https?)://([^/?#]*@)?([^/?#]+)(.*)\z"is, text),
         {:ok, %URI{host: <<_, _::binary>>, port: port} = uri} when port in 1..65_535 <-
           URI.new("#{scheme}://#{server}#{escape(rest)}") do
      host = String.downcase(uri.host)
      # An `@` is at home in a path such as /pkg@1.0, but only after what is surely a server.
      plain_domain? = server == uri.host and host =~ "."
      surely_server? = login == "" and (plain_domain? or loopback?(host))

      %__MODULE__{
        scheme: uri.scheme,
        host: host,
        port: port,
        path: uri.path || "/",
        query: uri.query,
        credentials: if(login != "", do: login |> String.trim_trailing("@") |> URI.decode()),
        may_be_password?: rest =~ "@" and not surely_server?
      }
    else
      _ -> nil
    end
  end

  @spec show(t()) :: String.t()
  def show(%{may_be_password?: true} = url),
    do: "#{url.scheme}://(hidden, since its @ may follow a password)"

  def show(url), do: "#{url.scheme}://#{server(url)}#{url.path}"

  @doc "The host, and the port unless it is the usual one."
  @spec server(t()) :: String.t()
  def server(url),
    do: if(url.port == URI.default_port(url.scheme), do: bracketed(url), else: host_and_port(url))

  @spec host_and_port(t()) :: String.t()
  def host_and_port(url), do: "#{bracketed(url)}:#{url.port}"

  @doc "For the request alone, since it has the query."
  @spec request_target(t()) :: String.t()
  def request_target(url), do: if(url.query, do: "#{url.path}?#{url.query}", else: url.path)

  @spec basic_authorization(t()) :: String.t() | nil
  def basic_authorization(%{credentials: nil}), do: nil

  def basic_authorization(%{credentials: login}),
    do: "Basic " <> Base.encode64(if login =~ ":", do: login, else: login <> ":")

  @spec file_name(t()) :: String.t()
  def file_name(url), do: url.path |> Path.basename() |> URI.decode()

  @doc "A file in the folder that the URL names. The query stays, since it may sign the folder."
  @spec join(t(), String.t()) :: t()
  def join(url, file) do
    name = URI.encode(file, &(URI.char_unescaped?(&1) and &1 not in ~c"?#[]"))
    %{url | path: String.trim_trailing(url.path, "/") <> "/" <> name}
  end

  @doc "Where a `Location` header leads. Credentials go along on the same server only."
  @spec resolve(t(), String.t()) :: t() | nil
  def resolve(url, location) do
    here = "#{url.scheme}://#{server(url)}#{request_target(url)}"

    with %__MODULE__{} = moved <- here |> URI.merge(location) |> URI.to_string() |> parse() do
      if moved.credentials == nil and same_origin?(moved, url),
        do: %{url | path: moved.path, query: moved.query},
        else: moved
    end
  end

  @spec same_origin?(t(), t()) :: boolean()
  def same_origin?(one, other),
    do: {one.scheme, one.host, one.port} == {other.scheme, other.host, other.port}

  @spec loopback?(String.t()) :: boolean()
  def loopback?(host) do
    case address(host) do
      {127, _, _, _} -> true
      {0, 0, 0, 0, 0, 0, 0, 1} -> true
      _ -> host == "localhost"
    end
  end

  @doc "`nil` for a host that is a name."
  @spec address(String.t()) :: :inet.ip_address() | nil
  def address(host) do
    case :inet.parse_strict_address(:binary.bin_to_list(host)) do
      {:ok, address} -> address
      {:error, _} -> nil
    end
  end

  @spec bracketed(t()) :: String.t()
  defp bracketed(%{host: host}), do: if(host =~ ":", do: "[#{host}]", else: host)

  # People write spaces and accents in URLs, although a request cannot hold them.
  @spec escape(String.t()) :: String.t()
  defp escape(text),
    do: URI.encode(text, &(&1 == ?% or (URI.char_unescaped?(&1) and &1 not in ~c"[]")))
end
