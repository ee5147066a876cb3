package rest

func (a *API) sessionRoutes() {}
