package queue

import (
	"errors"
	"fmt"
)

// AMQP's reply codes.
const (
	ConnectionForced   = 320
	AccessRefused      = 403
	NotFound           = 404
	ResourceLocked     = 405
	PreconditionFailed = 406
	FrameError         = 501
	SyntaxError        = 502
	CommandInvalid     = 503
	ChannelError       = 504
	UnexpectedFrame    = 505
	ResourceError      = 506
	NotAllowed         = 530
	NotImplemented     = 540
	InternalError      = 541
)

var codeNames = map[int]string{
	ConnectionForced: "CONNECTION_FORCED", AccessRefused: "ACCESS_REFUSED", NotFound: "NOT_FOUND",
	ResourceLocked: "RESOURCE_LOCKED", PreconditionFailed: "PRECONDITION_FAILED", FrameError: "FRAME_ERROR",
	SyntaxError: "SYNTAX_ERROR", CommandInvalid: "COMMAND_INVALID", ChannelError: "CHANNEL_ERROR",
	UnexpectedFrame: "UNEXPECTED_FRAME", ResourceError: "RESOURCE_ERROR", NotAllowed: "NOT_ALLOWED",
	NotImplemented: "NOT_IMPLEMENTED", InternalError: "INTERNAL_ERROR",
}

// An Error is a refusal with RabbitMQ's code and text.
type Error struct {
	Code int
	// Text begins with the code's name, as in "NOT_FOUND - no queue …".
	Text string
}

// Errorf returns the refusal with that code and explanation.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{code, codeNames[code] + " - " + fmt.Sprintf(format, args...)}
}

// AsError returns the *Error in err, or nil.
func AsError(err error) *Error {
	var refusal *Error
	errors.As(err, &refusal)
	return refusal
}

func (e *Error) Error() string { return fmt.Sprintf("%d %s", e.Code, e.Text) }

// ClosesConnection reports whether the error is one that closes more than its channel.
func (e *Error) ClosesConnection() bool { return e.Code >= 500 || e.Code == ConnectionForced }

// A Resource names a queue or an exchange.
type Resource struct{ Kind, Name, VHost string }

// String writes the name as RabbitMQ's errors do.
func (r Resource) String() string { return r.Kind + " '" + r.Name + "' in vhost '" + r.VHost + "'" }
