defmodule Sdkpack.Download.Failure do
  @moduledoc false
  # Why one try failed. One that has a fix is not worth another try.

  @check_the_url "check the URL, and that the release is published; a private one needs SDKPACK_<NAME>_TOKEN"

  defstruct [:cause, :fix, :retry_after]

  @type t :: %__MODULE__{
          cause: String.t(),
          fix: String.t() | nil,
          retry_after: non_neg_integer() | nil
        }

  @spec transient(String.t(), non_neg_integer() | nil) :: t()
  def transient(cause, retry_after \\ nil),
    do: %__MODULE__{cause: cause, retry_after: retry_after}

  @spec lasting(String.t(), String.t()) :: t()
  def lasting(cause, fix \\ @check_the_url), do: %__MODULE__{cause: cause, fix: fix}
end
