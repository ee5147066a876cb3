package rest

func (a *API) purgeRoutes() {}
