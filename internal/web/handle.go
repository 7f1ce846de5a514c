package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"understudy/internal/app"
	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
	"understudy/policy"
)

// failure is the body of every refusal. Kind is a fault.Kind, one of the door's, or "".
type failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

func send(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the tab has gone
}

var statuses = map[fault.Kind]int{
	"":              http.StatusBadRequest,
	fault.NotFound:  http.StatusNotFound,
	fault.Denied:    http.StatusForbidden,
	fault.OverLimit: http.StatusRequestEntityTooLarge,
}

func answer(w http.ResponseWriter, result any, err error) {
	if err == nil {
		send(w, http.StatusOK, result)
		return
	}
	kind := fault.KindOf(err)
	send(w, cmp.Or(statuses[kind], http.StatusConflict), failure{string(kind), fault.Advise(words, err).Error()})
}

// call runs work with a person's rights.
func call[Result any](ctx context.Context, s *Server, work func(context.Context, *app.Call) (Result, error)) (_ Result, err error) {
	defer bounded.CatchPanic(&err)
	c, err := s.app.Begin(ctx, policy.Person())
	if err != nil {
		return *new(Result), err
	}
	return work(c.Metered(ctx, "understudy ui"), c)
}

// read serves a request that changes nothing.
func read[Result any](s *Server, handle func(context.Context, *app.Call, *http.Request) (Result, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := call(r.Context(), s, func(ctx context.Context, c *app.Call) (Result, error) { return handle(ctx, c, r) })
		answer(w, result, err)
	}
}

// handler is given the id in a request's path, and its body.
type handler[Args, Result any] func(ctx context.Context, c *app.Call, id string, args Args) (Result, error)

// write serves a request that is quick, and harmless if it comes twice.
func write[Args, Result any](s *Server, handle handler[Args, Result]) http.HandlerFunc {
	return read(s, func(ctx context.Context, c *app.Call, r *http.Request) (Result, error) {
		args, err := decode[Args](r)
		if err != nil {
			return *new(Result), err
		}
		return handle(ctx, c, r.PathValue("id"), args)
	})
}

// act serves a request as an action.
func act[Args, Result any](s *Server, handle handler[Args, Result]) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		args, err := decode[Args](r)
		if err != nil {
			answer(w, nil, err)
			return
		}
		id := r.PathValue("id")
		a, err := s.actions.start(r.Header.Get("Idempotency-Key"), id, func(ctx context.Context) (any, error) {
			return call(ctx, s, func(ctx context.Context, c *app.Call) (Result, error) { return handle(ctx, c, id, args) })
		})
		if err != nil {
			answer(w, nil, err)
			return
		}
		a.answer(w, r)
	}
}

const maxBodyBytes = 4 << 20

func decode[Args any](r *http.Request) (args Args, err error) {
	err = json.NewDecoder(http.MaxBytesReader(nil, r.Body, maxBodyBytes)).Decode(&args)
	if _, isLarge := errors.AsType[*http.MaxBytesError](err); isLarge {
		return args, fault.OverLimit.Errorf("the request is past the limit of %d MiB", maxBodyBytes>>20)
	} else if err != nil {
		return args, fmt.Errorf("the request is not JSON of the right form: %w", err)
	}
	return args, nil
}
